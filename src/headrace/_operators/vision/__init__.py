"""torchvision's transforms, with its distributions and Pillow's pixels.

`plugin.pytorch.from_torchvision` calls these, with arguments that torchvision has checked. Images
are HWC, or CHW once they are floats.
"""
