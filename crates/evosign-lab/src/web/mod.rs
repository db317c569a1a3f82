//! The lab's server, for one user on loopback.
//!
//! Invariant: a request is answered only if it has the token, a loopback host name and no foreign
//! origin. The server keeps no keys and touches no files: the page holds them, and sends them with
//! each job.

mod jobs;
pub(crate) mod page;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{Error, Result, Watch};
use jobs::Job;

const MAX_REQUEST_LEN: usize = 256 << 20;

pub struct Server {
    listener: TcpListener,
    lab: Arc<Lab>,
}

struct Lab {
    port: u16,
    token: String,
    /// The current job. Only one runs at a time, since two would spoil each other's timings.
    running: Mutex<Option<Running>>,
}

struct Running {
    watch: Watch,
    thread: JoinHandle<Result<Value>>,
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
        Ok(Self { listener, lab: Arc::new(Lab { port, token, running: Mutex::default() }) })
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
    fn running(&self) -> std::sync::MutexGuard<'_, Option<Running>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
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
    let mut running = lab.running();
    let started = serde_json::from_slice::<Job>(&body)
        .map_err(Error::about("a field is not valid"))
        .and_then(|job| {
            if running.as_ref().is_some_and(|other| !other.thread.is_finished()) {
                return Err(Error::new("another measurement is running"));
            }
            let (watch, thread) = (Watch::default(), std::thread::Builder::new());
            let own = watch.clone();
            let thread =
                thread.spawn(move || job.run(&own)).map_err(Error::about("cannot start"))?;
            *running = Some(Running { watch, thread });
            Ok(json!({}))
        });
    answer(started)
}

/// Answers with the running job's progress or, once only, with its result.
async fn poll(State(lab): Shared) -> Response {
    let mut running = lab.running();
    answer(match running.take_if(|running| running.thread.is_finished()) {
        Some(Running { watch, .. }) if watch.is_cancelled() => Ok(json!({ "cancelled": true })),
        Some(Running { thread, .. }) => {
            let result =
                thread.join().unwrap_or_else(|_| Err(Error::new("the measurement broke down")));
            result.map(|result| json!({ "result": result }))
        }
        None => Ok(running.as_ref().map_or(
            json!({ "cancelled": true }),
            |running| json!({ "stage": running.watch.stage() }),
        )),
    })
}

async fn cancel(State(lab): Shared) -> Response {
    if let Some(running) = lab.running().as_ref() {
        running.watch.cancel();
    }
    answer(Ok(json!({})))
}

fn answer(result: Result<Value>) -> Response {
    let body = result.unwrap_or_else(|error| json!({ "error": error.to_string() }));
    ([(header::CONTENT_TYPE, "application/json")], body.to_string()).into_response()
}
