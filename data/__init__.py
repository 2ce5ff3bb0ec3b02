"""Users' own data: reading it, making it with a ray tracer, and showing it."""
