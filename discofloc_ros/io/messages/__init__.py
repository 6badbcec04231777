"""Reading ROS messages without ROS: the same code serves topics and bags."""
