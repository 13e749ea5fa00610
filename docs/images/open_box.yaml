# The demo's scene for the README's animation, with a hollow box and a lid that can be drawn sliding.
obstacles:
  - {name: table, type: box, size: [1.6, 1.6, 0.04], position: [0.2, -0.1, -0.02]}
  - {name: obstacle, type: box, size: [0.09, 0.06, 0.28], position: [0.32, -0.30, 0.14]}
  - {name: left, type: box, size: [0.008, 0.12, 0.07], position: [0.364, -0.09, 0.035]}
  - {name: right, type: box, size: [0.008, 0.12, 0.07], position: [0.536, -0.09, 0.035]}
  - {name: front, type: box, size: [0.164, 0.008, 0.07], position: [0.45, -0.146, 0.035]}
  - {name: back, type: box, size: [0.164, 0.008, 0.07], position: [0.45, -0.034, 0.035]}
  - {name: ball, type: sphere, radius: 0.028, position: [0.41, -0.08, 0.035]}
  - {name: lid, type: box, size: [0.18, 0.12, 0.008], position: [0.45, -0.09, 0.074]}
  - {name: knob, type: cylinder, radius: 0.011, length: 0.03, position: [0.40, -0.09, 0.093]}
allowed_contacts: [[hand, left], [hand, right], [hand, front], [hand, back], [hand, ball], [hand, lid], [hand, knob]]
