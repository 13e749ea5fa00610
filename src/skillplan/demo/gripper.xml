<!-- A made-up parallel gripper for the JACO2. `finger` is half the gap between the fingers, in metres. -->
<gripper>
  <link name="hand">
    <collision><origin xyz="0 0 -0.045"/><geometry><cylinder radius="0.042" length="0.09"/></geometry></collision>
    <collision><origin xyz="0 0 -0.102"/><geometry><box size="0.11 0.04 0.024"/></geometry></collision>
  </link>

  <joint name="finger" type="prismatic">
    <parent link="hand"/><child link="left_finger"/>
    <axis xyz="1 0 0"/>
    <limit effort="20" velocity="0.1" lower="0" upper="0.04"/>
  </joint>
  <link name="left_finger">
    <collision><origin xyz="0.006 0 -0.147"/><geometry><box size="0.012 0.022 0.062"/></geometry></collision>
  </link>

  <joint name="other_finger" type="prismatic">
    <parent link="hand"/><child link="right_finger"/>
    <axis xyz="-1 0 0"/>
    <limit effort="20" velocity="0.1" lower="0" upper="0.04"/>
    <mimic joint="finger"/>
  </joint>
  <link name="right_finger">
    <collision><origin xyz="-0.006 0 -0.147"/><geometry><box size="0.012 0.022 0.062"/></geometry></collision>
  </link>
</gripper>
