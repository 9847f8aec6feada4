"""What a check's script is written with: a scene, the survey, and ways to step and wait."""
