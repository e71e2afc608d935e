//! Files of ads as people save them.
