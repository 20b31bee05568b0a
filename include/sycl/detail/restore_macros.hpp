// Brings back the macros that <hide_macros.hpp> has set aside.
// Installing adds the directives for each name.
