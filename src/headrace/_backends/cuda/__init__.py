"""The CUDA back end. Workers describe each sample, and every step is one launch for the batch."""
