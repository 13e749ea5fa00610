# What libfranka enforces on an FR3 besides the limits in its URDF.
joint_limits:
  joint1: {has_acceleration_limits: true, max_acceleration: 9.999, has_jerk_limits: true, max_jerk: 4999.999}
  joint2: {has_acceleration_limits: true, max_acceleration: 9.999, has_jerk_limits: true, max_jerk: 4999.999}
  joint3: {has_acceleration_limits: true, max_acceleration: 9.999, has_jerk_limits: true, max_jerk: 4999.999}
  joint4: {has_acceleration_limits: true, max_acceleration: 9.999, has_jerk_limits: true, max_jerk: 4999.999}
  joint5: {has_acceleration_limits: true, max_acceleration: 9.999, has_jerk_limits: true, max_jerk: 4999.999}
  joint6: {has_acceleration_limits: true, max_acceleration: 9.999, has_jerk_limits: true, max_jerk: 4999.999}
  joint7: {has_acceleration_limits: true, max_acceleration: 9.999, has_jerk_limits: true, max_jerk: 4999.999}
