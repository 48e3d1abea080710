//! The routes of a data set's batches.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};

use super::problem::{Problem, blocking};
use super::receipt::Listing;
use super::store::Store;

/// List the batches that were posted
///
/// The oldest comes first. Tables that were copied into the folder are no batches.
#[utoipa::path(
    get,
    path = "/v1/datasets/{name}/batches",
    params(("name" = String, Path, description = "The data set")),
    responses(
        (status = 200, description = "Each batch", body = [Listing]),
        (status = 404, description = "No such data set", body = Problem),
        (status = 409, description = "Its folder cannot be read", body = Problem),
    )
)]
pub(super) async fn list(
    State(store): State<Arc<Store>>,
    Path(name): Path<String>,
) -> Result<Json<Vec<Listing>>, Problem> {
    blocking(move || store.folder_of(&name)?.batches(&name).map(Json).map_err(Problem::conflict)).await
}

/// Take a batch back
///
/// Its file is kept, and the data set is refitted without it. Asking twice changes nothing.
#[utoipa::path(
    post,
    path = "/v1/datasets/{name}/batches/{file}/withdraw",
    params(
        ("name" = String, Path, description = "The data set"),
        ("file" = String, Path, description = "The batch's `file`"),
    ),
    responses(
        (status = 200, description = "It is withdrawn", body = Listing),
        (status = 404, description = "No such data set or batch", body = Problem),
        (status = 409, description = "Another file is in the way", body = Problem),
        (status = 507, description = "The file could not be renamed", body = Problem),
    )
)]
pub(super) async fn withdraw(
    State(store): State<Arc<Store>>,
    Path((name, file)): Path<(String, String)>,
) -> Result<Json<Listing>, Problem> {
    blocking(move || store.writable_folder(&name)?.set_withdrawn(&name, &file, true).map(Json)).await
}

/// Count a withdrawn batch again
///
/// It is checked as a new batch would be. Asking twice changes nothing.
#[utoipa::path(
    post,
    path = "/v1/datasets/{name}/batches/{file}/restore",
    params(
        ("name" = String, Path, description = "The data set"),
        ("file" = String, Path, description = "The batch's `file`"),
    ),
    responses(
        (status = 200, description = "It counts", body = Listing),
        (status = 404, description = "No such data set or batch", body = Problem),
        (status = 409, description = "It cannot join the runs that are stored now", body = Problem),
        (status = 507, description = "The file could not be renamed", body = Problem),
    )
)]
pub(super) async fn restore(
    State(store): State<Arc<Store>>,
    Path((name, file)): Path<(String, String)>,
) -> Result<Json<Listing>, Problem> {
    blocking(move || store.writable_folder(&name)?.set_withdrawn(&name, &file, false).map(Json)).await
}
