"""twins: one question in two scenes that differ in one object's place and in nothing else."""
