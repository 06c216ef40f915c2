//! Granum's built-in tools and the formats that they write.
