"""What runs for each image. It knows neither ROS nor files."""
