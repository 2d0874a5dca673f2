"""IDEAL-Bench's numerical protocol: from a reply to a layout, and from a layout to scores.

Metres, right-handed, z up, with the origin in the middle of the room's plan. A position is a box's
centre. An object at yaw t faces (-sin t, cos t). Per-scene values are fractions, and None where
undefined. The rules are those of the authors' scorer (IDEAL3D/IDEAL-Bench, commit e19efd67), which
compares without tolerance, so the order of floating-point operations matters here.
"""
