"""Video files, through PyAV: their frames' index, exact seeking and colour."""
