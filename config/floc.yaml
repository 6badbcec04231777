# Every parameter of both nodes, at its default. `/**` matches any node name and namespace.
/**:
  ros__parameters:
    # --- Both nodes
    # The most CPU threads that may compute
    threads: 4
    # Become active unasked; false under a lifecycle manager
    autostart: true
    # The map's frame
    global_frame_id: "map"
    # The OccupancyGrid topic
    map_topic: "map"
    # Ignore every map after the first
    first_map_only: false

    # --- ray_table_node
    # A map YAML file to publish; if empty, the map topic is read
    map: ""

    # --- Frames, TF and the initial pose
    # The odometry frame
    odom_frame_id: "odom"
    # The frame whose pose is published
    base_frame_id: "base_footprint"
    # If false, each image stands alone: no TF, and never localized
    use_odometry: true
    # Publish map to odom while localized
    tf_broadcast: true
    # Seconds by which map to odom is post-dated
    transform_tolerance: 1.0
    # Seconds without a processed image after which TF stops, unless parked
    image_timeout: 3.0
    # Start from initial_pose
    set_initial_pose: false
    # Metres in the map
    initial_pose.x: 0.0
    # Metres in the map
    initial_pose.y: 0.0
    # Radians in the map
    initial_pose.yaw: 0.0
    # Forget the last pose when the node is deactivated or restarted
    always_reset_initial_pose: false

    # --- Memory. By default its folder is discofloc_memory, under ROS's home
    # Remember the building, and wake up localized
    use_memory: true
    # The folder that remembers buildings; made if absent
    memory: ""
    # If false, the memory is used and left unchanged
    learn: true
    # How often per second the pose is saved; 0 or less for never
    save_pose_rate: 0.5

    # --- Camera
    # Metres from the floor up to the base frame
    base_height: 0.0
    # raw, rectified, or auto: rectified if the topic is named image_rect*
    image_geometry: "auto"
    # A camera_calibration YAML file to use in place of camera_info
    camera_calibration: ""
    # x, y, z, roll, pitch, yaw of the camera in the base frame, in place of TF
    # camera_mount: [0.1, 0.0, 0.5, 0.0, 0.0, 0.0]

    # --- Model
    # A model folder, in place of the shipped model
    model: ""
    # A local copy of the model's backbone, in place of the hub
    backbone: ""
    # auto (CUDA where there is one), cpu, cuda or cuda:N
    device: "auto"
    # On a GPU, run the backbone in float16
    half_precision: false
    # On a GPU, replay the networks as CUDA graphs
    cuda_graphs: false

    # --- Filter
    # Rotation noise from rotation
    alpha1: 0.2
    # Rotation noise from translation
    alpha2: 0.2
    # Translation noise from translation
    alpha3: 0.2
    # Translation noise from rotation
    alpha4: 0.2
    # Sideways noise, for the omni model only
    alpha5: 0.2
    # Or nav2_amcl::OmniMotionModel
    robot_model_type: "nav2_amcl::DifferentialMotionModel"
    # Metres along either odometry axis between updates
    update_min_d: 0.25
    # Radians turned between updates
    update_min_a: 0.2
    # Take the motion from the images alone, and ignore the wheels
    visual_odometry: false
    # walls, as a drawn plan; furniture too, as a laser map; or auto
    map_shows: auto
    # Measure distances from tracked corners too
    use_parallax: true
    # Hold the wheels against the images, and ignore images that show nothing
    check_odometry: true
    # While the pose is sure, run the networks at some updates only
    rest_when_sure: true
    # The paper's X: places that the contrastive model compares
    candidates: 100
    # The paper's w: the DPM's weight; 0 turns it off
    disambiguation_weight: 0.5
