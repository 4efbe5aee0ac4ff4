#include "jpeg/jpeg.h"
