// The wrappings that are not read as a stream: zip, tar, 7z, xz, bzip2, lz4, and `atrace -z`.
#pragma once

#include "base/input.h"
#include "base/mount.h"

// By the first bytes of a file.
bool archive_detect(struct str head);

// Unpacks an input that has not been read yet. What comes before any damage is kept.
struct error *archive_unpack(struct input *input, struct mount *into) MUST_USE;
