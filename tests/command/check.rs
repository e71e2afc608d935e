//! `check`: what it compares, what it leaves, and what it shows of the ads.
