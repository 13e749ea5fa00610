"""What demonstrations do to objects: grasps, releases and pushes, and the pieces of work around them."""
