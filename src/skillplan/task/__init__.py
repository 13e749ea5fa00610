"""What a skill does to the world: the fingers, the loads, the pushed objects and the meant contacts."""
