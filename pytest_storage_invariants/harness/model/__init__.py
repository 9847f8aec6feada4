"""The terms that the other parts share: faults, histories, endings and their wording. Nothing here acts."""
