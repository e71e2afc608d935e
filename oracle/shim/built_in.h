// What a release brings to configuration.
#pragma once

#include "read.h"

// From libcondor_utils, which installs no headers. Weak, since a user's build may lack it.
__attribute__((weak)) const char *param_default_string(const char *knob, const char *subsystem);
__attribute__((weak)) const char *param_meta_value(const char *category, const char *name, int *id);

// For `KNOB` its default, and for `CATEGORY:NAME` the text of that template. Otherwise an error.
static void encode_built_in(Encoder &out, const std::string &name) {
    if (!param_default_string || !param_meta_value) return out.error();
    size_t colon = name.find(':');
    int id;
    const char *text = colon == name.npos ? param_default_string(name.c_str(), nullptr)
                                          : param_meta_value(name.substr(0, colon).c_str(),
                                                             name.c_str() + colon + 1, &id);
    if (text) return out.string(text);
    out.error();
}
