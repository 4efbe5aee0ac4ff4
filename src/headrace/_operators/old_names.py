"""Names from before DALI sorted its operators into modules."""

from headrace._operators import decoders, random  # noqa: F401
from headrace._operators.readers import file  # noqa: F401
from headrace._operators.schema import alias

alias("image_decoder", "decoders.image")
alias("image_decoder_crop", "decoders.image_crop")
alias("image_decoder_random_crop", "decoders.image_random_crop")
alias("image_decoder_slice", "decoders.image_slice")
alias("file_reader", "readers.file")
alias("coin_flip", "random.coin_flip")
alias("uniform", "random.uniform")
