<?xml version="1.0"?>
<!--
  A Kinova JACO2 (j2n6s300: six joints, curved wrist), modelled for the demo.

  The frames follow Kinova's published Denavit-Hartenberg parameters, in metres:
    D1 0.2755   D2 0.41   D3 0.2073   D4 = D5 0.0741   D6 0.16   e2 0.0098   wrist bends of 60 degrees
  Neighbouring wrist axes cross b = D4 / (2 cos 30 degrees) = 0.04278 from the actuators between them.
  Joint angles mean what they mean on the real arm. The bodies are rough primitives that do not enclose the real
  links: plan for real hardware with Kinova's own description.
-->
<robot name="jaco2">
  <link name="base">
    <collision><origin xyz="0 0 0.078"/><geometry><cylinder radius="0.043" length="0.156"/></geometry></collision>
  </link>

  <joint name="joint_1" type="continuous">
    <parent link="base"/><child link="shoulder"/>
    <origin xyz="0 0 0.2755"/><axis xyz="0 0 -1"/>
    <limit effort="40" velocity="0.6283"/>
  </joint>
  <link name="shoulder">
    <collision><origin xyz="0 0 -0.059"/><geometry><cylinder radius="0.042" length="0.118"/></geometry></collision>
    <collision><geometry><sphere radius="0.043"/></geometry></collision>
  </link>

  <joint name="joint_2" type="revolute">
    <parent link="shoulder"/><child link="upper_arm"/>
    <origin rpy="1.57079633 1.57079633 0"/><axis xyz="0 0 1"/>
    <limit effort="80" velocity="0.6283" lower="0.8203" upper="5.4629"/>
  </joint>
  <link name="upper_arm">
    <collision><origin xyz="0 0 -0.025"/><geometry><cylinder radius="0.042" length="0.046"/></geometry></collision>
    <collision><origin xyz="0.205 0 -0.03"/><geometry><box size="0.41 0.055 0.034"/></geometry></collision>
    <collision><origin xyz="0.41 0 -0.025"/><geometry><cylinder radius="0.042" length="0.046"/></geometry></collision>
  </link>

  <joint name="joint_3" type="revolute">
    <parent link="upper_arm"/><child link="forearm"/>
    <origin xyz="0.41 0 0" rpy="3.14159265 0 -1.57079633"/><axis xyz="0 0 1"/>
    <limit effort="40" velocity="0.6283" lower="0.3316" upper="5.9516"/>
  </joint>
  <link name="forearm">
    <collision><origin xyz="0 0 -0.018"/><geometry><cylinder radius="0.042" length="0.04"/></geometry></collision>
    <collision>
      <origin xyz="0 0.1037 -0.0098" rpy="1.57079633 0 0"/>
      <geometry><cylinder radius="0.031" length="0.2073"/></geometry>
    </collision>
  </link>

  <!-- Each wrist frame sits on its actuator, with -z leading on along the arm. -->
  <joint name="joint_4" type="continuous">
    <parent link="forearm"/><child link="wrist_1"/>
    <origin xyz="0 0.2073 -0.0098" rpy="1.57079633 0 0"/><axis xyz="0 0 1"/>
    <limit effort="20" velocity="0.8378"/>
  </joint>
  <link name="wrist_1">
    <collision><origin xyz="0 0 -0.0214"/><geometry><cylinder radius="0.032" length="0.0428"/></geometry></collision>
    <collision>
      <origin xyz="0 0.0185 -0.0535" rpy="1.04719755 0 0"/>
      <geometry><cylinder radius="0.032" length="0.0428"/></geometry>
    </collision>
  </link>

  <joint name="joint_5" type="continuous">
    <parent link="wrist_1"/><child link="wrist_2"/>
    <origin xyz="0 0.03705 -0.06417" rpy="-1.04719755 0 3.14159265"/><axis xyz="0 0 1"/>
    <limit effort="20" velocity="0.8378"/>
  </joint>
  <link name="wrist_2">
    <collision><origin xyz="0 0 -0.0214"/><geometry><cylinder radius="0.032" length="0.0428"/></geometry></collision>
    <collision>
      <origin xyz="0 0.0185 -0.0535" rpy="1.04719755 0 0"/>
      <geometry><cylinder radius="0.032" length="0.0428"/></geometry>
    </collision>
  </link>

  <joint name="joint_6" type="continuous">
    <parent link="wrist_2"/><child link="hand"/>
    <origin xyz="0 0.03705 -0.06417" rpy="1.04719755 0 0"/><axis xyz="0 0 1"/>
    <limit effort="20" velocity="0.8378"/>
  </joint>
  <!-- The palm, and three fingers held nearly closed. -->
  <link name="hand">
    <collision><origin xyz="0 0 -0.057"/><geometry><cylinder radius="0.042" length="0.114"/></geometry></collision>
    <collision>
      <origin xyz="0 -0.02 -0.145" rpy="0.3 0 0"/>
      <geometry><box size="0.022 0.014 0.07"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.016 0.02 -0.145" rpy="-0.3 0 0"/>
      <geometry><box size="0.022 0.014 0.07"/></geometry>
    </collision>
    <collision>
      <origin xyz="-0.016 0.02 -0.145" rpy="-0.3 0 0"/>
      <geometry><box size="0.022 0.014 0.07"/></geometry>
    </collision>
  </link>

  <!-- Between the fingertips, with z pointing out of the palm. -->
  <joint name="tool_mount" type="fixed">
    <parent link="hand"/><child link="tool"/>
    <origin xyz="0 0 -0.16" rpy="3.14159265 0 1.57079633"/>
  </joint>
  <link name="tool"/>
</robot>
