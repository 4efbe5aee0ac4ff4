"""Data types, colour spaces and filters, and what external sources are told."""

from headrace._engine.sources import BatchInfo, SampleInfo
from headrace._enums import (
    DALIDataType,
    DALIImageType,
    DALIInterpType,
    to_dali_type,
    to_numpy_type,
)

NO_TYPE = DALIDataType.NO_TYPE
UINT8 = DALIDataType.UINT8
UINT16 = DALIDataType.UINT16
UINT32 = DALIDataType.UINT32
UINT64 = DALIDataType.UINT64
INT8 = DALIDataType.INT8
INT16 = DALIDataType.INT16
INT32 = DALIDataType.INT32
INT64 = DALIDataType.INT64
FLOAT16 = DALIDataType.FLOAT16
FLOAT = DALIDataType.FLOAT
FLOAT64 = DALIDataType.FLOAT64
BOOL = DALIDataType.BOOL

RGB = DALIImageType.RGB
BGR = DALIImageType.BGR
GRAY = DALIImageType.GRAY
YCbCr = DALIImageType.YCbCr
ANY_DATA = DALIImageType.ANY_DATA

INTERP_NN = DALIInterpType.INTERP_NN
INTERP_LINEAR = DALIInterpType.INTERP_LINEAR
INTERP_CUBIC = DALIInterpType.INTERP_CUBIC
INTERP_LANCZOS3 = DALIInterpType.INTERP_LANCZOS3
INTERP_TRIANGULAR = DALIInterpType.INTERP_TRIANGULAR
INTERP_GAUSSIAN = DALIInterpType.INTERP_GAUSSIAN

# Layouts by their old names. The N stands for the batch.
NHWC = "HWC"
NCHW = "CHW"
NFHWC = "FHWC"
NFCHW = "FCHW"
SAME = ""

CPU_ONLY_DEVICE_ID = -99999

__all__ = [
    "NO_TYPE",
    "UINT8",
    "UINT16",
    "UINT32",
    "UINT64",
    "INT8",
    "INT16",
    "INT32",
    "INT64",
    "FLOAT16",
    "FLOAT",
    "FLOAT64",
    "BOOL",
    "RGB",
    "BGR",
    "GRAY",
    "YCbCr",
    "ANY_DATA",
    "INTERP_NN",
    "INTERP_LINEAR",
    "INTERP_CUBIC",
    "INTERP_LANCZOS3",
    "INTERP_TRIANGULAR",
    "INTERP_GAUSSIAN",
    "NHWC",
    "NCHW",
    "NFHWC",
    "NFCHW",
    "SAME",
    "CPU_ONLY_DEVICE_ID",
    "BatchInfo",
    "SampleInfo",
    "DALIDataType",
    "DALIImageType",
    "DALIInterpType",
    "to_dali_type",
    "to_numpy_type",
]
