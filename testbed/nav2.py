"""Nav2's lifecycle manager, its half of a bond, and the simple commander, as a `Robot` plays them.

They make the same calls in the same order as nav2_lifecycle_manager, bondcpp and BasicNavigator.
"""

import time
import uuid

from bond.msg import Status
from geometry_msgs.msg import PoseWithCovarianceStamped
from lifecycle_msgs.msg import Transition

from discofloc_ros.core.geometry.pose import Pose
from testbed.robot import wait_for

_LEADS_TO = {
    Transition.TRANSITION_CONFIGURE: "inactive",
    Transition.TRANSITION_ACTIVATE: "active",
    Transition.TRANSITION_DEACTIVATE: "inactive",
    Transition.TRANSITION_CLEANUP: "unconfigured",
    Transition.TRANSITION_UNCONFIGURED_SHUTDOWN: "finalized",
}


class Bond:
    """The first other instance that it hears is its sister; any further one is an intruder."""

    def __init__(self, name):
        self.name, self.instance = name, str(uuid.uuid4())
        self.sister, self.alive, self.intruders = None, False, set()

    def hear(self, status):
        if status.id == self.name and status.instance_id != self.instance:
            self.sister = self.sister or status.instance_id
            if status.instance_id == self.sister:
                self.alive = status.active
            else:
                self.intruders.add(status.instance_id)


class LifecycleManager:
    def __init__(self, robot, names):
        self._robot, self._names, self.bonds = robot, names, {}
        self._publisher = robot.publisher(Status, "/bond", 100)
        robot.node.create_subscription(Status, "/bond", self._hear, 100)
        robot.node.create_timer(0.1, self._beat)

    def startup(self):
        for transition in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE):
            for name in self._names:
                self._change_state(name, transition)

    def reset(self):
        assert all(bond.alive and not bond.intruders for bond in self.bonds.values())
        for transition in (Transition.TRANSITION_DEACTIVATE, Transition.TRANSITION_CLEANUP):
            for name in reversed(self._names):
                self._change_state(name, transition)

    def shutdown(self):
        for name in reversed(self._names):
            self._change_state(name, Transition.TRANSITION_UNCONFIGURED_SHUTDOWN)

    def _change_state(self, name, transition):
        assert self._robot.transit(name, transition)
        assert self._robot.state(name) == _LEADS_TO[transition]
        if transition == Transition.TRANSITION_ACTIVATE:
            bond = self.bonds[name] = Bond(name)
            wait_for(lambda: bond.alive, f"the bond with {name}")
        elif transition == Transition.TRANSITION_DEACTIVATE:
            wait_for(lambda: not self.bonds[name].alive, f"the goodbye of {name}")
            del self.bonds[name]

    def _hear(self, status):
        for bond in list(self.bonds.values()):
            bond.hear(status)

    def _beat(self):
        for bond in list(self.bonds.values()):
            self._publisher.publish(Status(id=bond.name, instance_id=bond.instance, active=True))


class SimpleCommander:
    def __init__(self, robot):
        self._robot = robot
        self.poses = robot.listen(PoseWithCovarianceStamped, "/amcl_pose")

    def wait_until_active(self, initial_pose, frame):
        """It repeats one pose after each of its callbacks, which a clock makes a flood.

        If its user has set none, that is the origin, without a stamp.
        """
        self.poses.clear()
        wait_for(lambda: self._robot.state("amcl") == "active")
        initial_pose, time_ns = (initial_pose, time.time_ns()) if initial_pose else (Pose(), 0)

        def insist():
            for _ in range(10):
                self._robot.send_initial_pose(initial_pose, time_ns)
                time.sleep(0.01)
            self._robot.show(frame)

        self._robot.send_mount(frame.mount)
        wait_for(lambda: self.poses, "amcl_pose", insist, every_s=0)
