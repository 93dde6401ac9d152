// .NET writes numbers and dates in the app's culture. Rather than keep culture tables, the codec takes such a part
// from the stored id, provided that it looks like its type and so cannot be a part that the rule forgot.
#ifndef COSMID_CULTURE_H
#define COSMID_CULTURE_H

#include "codec.h"

// Whether `text` could be what some culture writes for the JSON `value`.
bool culture_fits(codec_kind kind, span value, span text);

#endif
