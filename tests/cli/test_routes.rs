//! One price by every route.
