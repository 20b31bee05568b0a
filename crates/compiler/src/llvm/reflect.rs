//! What a pass must know to translate IR into another language, or to rebuild it in other types.
