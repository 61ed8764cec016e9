"""Every search of a plugin of parts, from one loop over the arcs of its dynamic programme."""
