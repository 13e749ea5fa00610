"""Pictures of skills and plans, and the 3D viewer."""
