"""Acts on the operating system and the engines: drivers, the tracer, rivals, processes and confinement."""
