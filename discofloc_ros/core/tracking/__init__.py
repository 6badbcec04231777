"""From many ambiguous images and odometry to one pose."""
