"""The 3D viewer: a page on this computer in which things can be dragged, and the plan follows."""
