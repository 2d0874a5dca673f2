"""IDEAL-Bench's metrics in words."""

MEANINGS = {
    "overall": "The mean of the eleven rates. A rate that an answer leaves undefined drops out of it.",
    "overall_guarded": (
        "Our own mean of the eleven rates, in which abstaining, near-zero boxes and flooding a room with "
        "guesses earn nothing."
    ),
    "geo": "Geometry: the mean of pa, ra, ba, gcr and gsr.",
    "d1": "Validity: the mean of psr and rta.",
    "d2": "Plausibility: the mean of nor and ibr.",
    "d3": "Accuracy of paired objects: the mean of pa, ra and ba.",
    "d4": "Recognition: the mean of rr and nhr.",
    "d5": "Grids: the mean of gcr and gsr.",
    "psr": "The share of scenes whose reply parses as a layout.",
    "rta": "The share of parsed scenes with the right room type.",
    "nor": "The share of predicted boxes that collide with no other: every IoU is under 0.03.",
    "ibr": "The share of predicted boxes that lie inside the true room.",
    "pa": "Of predictions paired with a visible object, the share within 0.3 m of it in plan.",
    "ra": "Of predictions paired with a visible object, the share within 30° of it, allowing for symmetry.",
    "ba": "Of predictions paired with a visible object, the share with an IoU of 0.15 or more.",
    "rr": "The share of visible objects that are paired with a prediction of their category.",
    "nhr": "The share of predictions that are paired with a visible object of their category.",
    "gcr": "In offices, classrooms and libraries, the share of the true grid's cells that hold a prediction.",
    "gsr": "In offices, classrooms and libraries, the share of predictions within 0.1 m of their own grid.",
    "position_error": "The mean distance in plan between paired objects, in metres. Lower is better.",
    "rotation_error": "The mean angle between paired objects, in degrees. Lower is better.",
    "box_iou": "The mean IoU of paired objects.",
}
