"""Checkpoints. A batch is a function of the seeds and its position, so a few numbers make one."""
