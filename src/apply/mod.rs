//! Writes a card's values into the user's own files.
