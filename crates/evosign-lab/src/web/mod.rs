//! The lab's server, for one user on loopback.
//!
//! Invariant: a request is answered only if it has the token, a loopback host name and no foreign
//! origin. The server touches no files. The page holds the keys and sends them with each job; here
//! they stay only in the few results that the board remembers.

mod board;
mod jobs;
pub(crate) mod page;
mod upload;
mod verdicts;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex, PoisonError};

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{Error, Result};
use board::Board;
use jobs::Job;

const MAX_REQUEST_LEN: usize = 256 << 20;

pub struct Server {
    listener: TcpListener,
    lab: Arc<Lab>,
}

struct Lab {
    port: u16,
    token: String,
    board: Mutex<Board>,
}

/// The body of `/start`.
#[derive(Deserialize)]
struct Order {
    #[serde(flatten)]
    job: Job,
    /// The page's own note of who asked, which it gets back when it finds the job again. The board
    /// reads its `ticket`, `title` and `is_kept`.
    #[serde(default)]
    origin: Value,
}

/// The body of `/poll` and `/cancel`. Without an id they mean the latest job.
#[derive(Default, Deserialize)]
struct Which {
    id: Option<u64>,
    /// The page only watches this job, and leaves its outcome to the page that started it.
    #[serde(default)]
    peek: bool,
}

/// The body of `/find`.
#[derive(Deserialize)]
struct Claim {
    ticket: String,
}

type Shared = State<Arc<Lab>>;

impl Server {
    /// Listens on `port` of 127.0.0.1. Pass 0 for any free port.
    pub fn bind(port: u16) -> Result<Self> {
        let failed = Error::about(format!("cannot listen on port {port}"));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(&failed)?;
        let port = listener
            .set_nonblocking(true)
            .and_then(|()| listener.local_addr())
            .map_err(failed)?
            .port();
        let token = hex::encode(evosign::random_secret(16)?.expose());
        Ok(Self { listener, lab: Arc::new(Lab { port, token, board: Mutex::default() }) })
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/?token={}", self.lab.port, self.lab.token)
    }

    /// Serves requests until the process ends.
    pub fn run(self) -> Result<()> {
        let router = Router::new()
            .route("/", get(async || Html(page::of_lab())))
            .route("/start", post(start))
            .route("/poll", post(poll))
            .route("/cancel", post(cancel))
            .route("/unfinished", post(unfinished))
            .route("/find", post(find))
            .layer(DefaultBodyLimit::max(MAX_REQUEST_LEN))
            .layer(middleware::from_fn_with_state(Arc::clone(&self.lab), guard))
            .with_state(self.lab);
        let serve =
            async { axum::serve(tokio::net::TcpListener::from_std(self.listener)?, router).await };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        runtime.and_then(|runtime| runtime.block_on(serve)).map_err(Error::about("cannot serve"))
    }
}

impl Lab {
    fn board(&self) -> std::sync::MutexGuard<'_, Board> {
        self.board.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn refusal(&self, request: &Request) -> Option<&'static str> {
        let value =
            |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
        let is_ours = |host: &&str| {
            let (name, port) = host.split_once(':').unwrap_or((host, "80"));
            ["127.0.0.1", "localhost"].contains(&name) && port == self.port.to_string()
        };
        let token = request
            .uri()
            .query()
            .and_then(|query| query.split('&').find_map(|pair| pair.strip_prefix("token=")));
        let Some(host) = value(header::HOST).filter(is_ours) else {
            return Some("the lab answers only as 127.0.0.1 or localhost\n");
        };
        if value(header::ORIGIN).is_some_and(|origin| origin != format!("http://{host}")) {
            return Some("the lab answers only its own page\n");
        }
        // Compare hashes, so that the time taken reveals nothing about the token.
        (Sha256::digest(token.unwrap_or_default()) != Sha256::digest(&self.token))
            .then_some("open the address that `evosign lab` printed, with its token\n")
    }
}

async fn guard(State(lab): Shared, request: Request, next: Next) -> Response {
    let mut response = match lab.refusal(&request) {
        Some(reason) => (StatusCode::FORBIDDEN, reason).into_response(),
        None => next.run(request).await,
    };
    for (name, value) in [
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::X_FRAME_OPTIONS, "DENY"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

async fn start(State(lab): Shared, body: Bytes) -> Response {
    let order = serde_json::from_slice(&body).map_err(Error::about("a field is not valid"));
    answer(
        order.and_then(|Order { job, origin }| lab.board().start(origin, |watch| job.run(watch))),
    )
}

async fn poll(State(lab): Shared, body: Bytes) -> Response {
    answer(which(&body).and_then(|Which { id, peek }| lab.board().poll(id, peek)))
}

async fn cancel(State(lab): Shared, body: Bytes) -> Response {
    answer(which(&body).map(|Which { id, .. }| {
        lab.board().cancel(id);
        json!({})
    }))
}

async fn unfinished(State(lab): Shared) -> Response {
    answer(Ok(lab.board().unfinished()))
}

async fn find(State(lab): Shared, body: Bytes) -> Response {
    let claim = serde_json::from_slice(&body).map_err(Error::about("a ticket is not valid"));
    answer(claim.map(|Claim { ticket }| lab.board().by_ticket(&ticket)))
}

fn which(body: &[u8]) -> Result<Which> {
    let which = if body.is_empty() { Ok(Which::default()) } else { serde_json::from_slice(body) };
    which.map_err(Error::about("a job's id is not valid"))
}

fn answer(result: Result<Value>) -> Response {
    let body = result.unwrap_or_else(|error| json!({ "error": error.to_string() }));
    ([(header::CONTENT_TYPE, "application/json")], body.to_string()).into_response()
}
