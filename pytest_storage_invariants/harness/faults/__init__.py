"""Every way in which the harness disturbs a store. A fault is frozen data, and `Scene.inject` applies it."""
