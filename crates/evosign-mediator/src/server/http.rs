//! The routes, and every check that needs no database.

use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::mpsc::SyncSender;
use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Router};
use evosign::sas::Request;
use evosign::{Timestamp, x509};
use evosign_server::{Caller, Door, RateLimit};
use evosign_sys::Secret;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::engine::{Job, Status, Task};
use super::ledger::Answer;
use crate::pki::Suicide;
use crate::protocol::{self, Refusal};
use crate::{Certificate, Subject, Trust, Url};

const MAX_BODY_LEN: usize = 16 << 10;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// The most self-revocations a second from one address. They need no certificate, and each may cost
/// a commit.
const ANONYMOUS_RATE: u32 = 20;
const ANONYMOUS_LIFETIME: Duration = Duration::from_secs(15);
/// How often a waiting request looks whether the engine is stuck.
const LOOK_EVERY: Duration = Duration::from_millis(500);

pub(super) struct Service {
    url: Url,
    trust: Trust,
    jobs: SyncSender<Job>,
    status: Arc<Status>,
    rate: u32,
    limit: RateLimit,
}

type Peer = evosign_server::Peer<Arc<Certificate>>;
type Shared = State<Arc<Service>>;

impl Service {
    pub(super) fn new(
        url: Url,
        trust: Trust,
        jobs: SyncSender<Job>,
        status: Arc<Status>,
        rate: u32,
    ) -> Self {
        Self { url, trust, jobs, status, rate, limit: RateLimit::default() }
    }

    /// Serves the routes until `is_stopped`.
    pub(super) fn serve(
        self,
        listener: TcpListener,
        tls: rustls::ServerConfig,
        is_stopped: impl Fn() -> bool,
    ) -> io::Result<()> {
        let (ca, log) = (self.trust.ca.clone(), self.status.log.clone());
        let recognise = move |der: &[u8]| {
            let user = Certificate::from_der(der).ok().filter(|user| ca.vouches_for(user))?;
            Some((user.id, Arc::new(user)))
        };
        let door = Door { listener, tls: Some(tls), anonymous_lifetime: ANONYMOUS_LIFETIME };
        evosign_server::listen(door, self.router(), recognise, log, is_stopped)
    }

    fn router(self) -> Router {
        let sign = async |State(service): Shared, Extension(peer): Extension<Peer>, body: Body| {
            service.respond(protocol::SIGN, &peer, service.sign(&peer, body)).await
        };
        let status = async |State(service): Shared, Extension(peer): Extension<Peer>| {
            service.respond(protocol::STATUS, &peer, service.status(&peer)).await
        };
        let revoke =
            async |State(service): Shared, Extension(peer): Extension<Peer>, body: Body| {
                service.respond(protocol::REVOKE, &peer, service.revoke(&peer, body)).await
            };
        let (health, counted) = (Arc::clone(&self.status.health), Arc::clone(&self.status));
        Router::new()
            .route(protocol::SIGN, post(sign))
            .route(protocol::STATUS, get(status))
            .route(protocol::REVOKE, post(revoke))
            .with_state(Arc::new(self))
            .merge(evosign_server::metrics::routes(health, move || counted.metrics.render()))
    }

    async fn respond(
        &self,
        path: &str,
        peer: &Peer,
        answer: impl Future<Output = Answer>,
    ) -> Response {
        let refusal = match timeout(REQUEST_TIMEOUT, answer).await {
            Ok(Ok(body)) => return body.into_response(),
            Ok(Err(refusal)) => refusal,
            Err(_) => Refusal::Unavailable,
        };
        self.status.metrics.count_refusal(refusal);
        self.status.log.refusal(|| {
            let who = match &peer.client {
                Some(user) => format!("{}, certificate {},", user.subject, hex::encode(user.id)),
                None => "a client without a certificate".to_owned(),
            };
            format!("refused {path} to {who} at {}: {refusal}", peer.address)
        });
        let status =
            StatusCode::from_u16(refusal.status()).expect("each refusal has a real status");
        (status, refusal.to_string()).into_response()
    }

    async fn sign(&self, peer: &Peer, body: Body) -> Answer {
        let body = self.read(body).await?;
        let user = self.admit(peer)?;
        let request = Request::from_bytes(&body).map_err(|_| Refusal::Malformed)?;
        // Every signature publishes the next token, so a token proves nothing about who sends it.
        if request.certificate != user.id {
            return Err(Refusal::OtherCertificate);
        }
        if !matches!(user.subject, Subject::User { length, .. } if (1..length).contains(&request.index))
        {
            return Err(Refusal::Malformed);
        }
        self.submit(user, Task::Sign(request)).await
    }

    async fn status(&self, peer: &Peer) -> Answer {
        self.submit(self.admit(peer)?, Task::Status).await
    }

    async fn revoke(&self, peer: &Peer, body: Body) -> Answer {
        let body = self.read(body).await?;
        self.limit(Caller::Address(peer.address), ANONYMOUS_RATE.min(self.rate))?;
        let (secret, der) = body.split_at_checked(32).ok_or(Refusal::Malformed)?;
        let user = Certificate::from_der(der).map_err(|_| Refusal::Malformed)?;
        if !Suicide(Secret::copy_of(secret)).revokes(&user.subject)
            || !self.trust.ca.vouches_for(&user)
        {
            return Err(Refusal::OtherCertificate);
        }
        self.submit(Arc::new(user), Task::Revoke).await
    }

    fn admit(&self, peer: &Peer) -> Result<Arc<Certificate>, Refusal> {
        let user = peer.client.clone().ok_or(Refusal::NoCertificate)?;
        self.limit(Caller::Known(user.id), self.rate)?;
        user.check_valid_at(Timestamp::now()).map_err(|_| Refusal::Expired)?;
        if self.trust.theft_of_user(&user).is_some() {
            return Err(Refusal::Revoked);
        }
        match &user.subject {
            Subject::User { mediators, .. } if mediators.contains(&self.url) => Ok(user),
            _ => Err(Refusal::OtherMediator),
        }
    }

    fn limit(&self, caller: Caller, rate: u32) -> Result<(), Refusal> {
        if self.limit.admits(caller, rate) { Ok(()) } else { Err(Refusal::TooFast) }
    }

    /// Hands `task` to the engine. If that is stuck, the client is told to try another replica.
    async fn submit(&self, user: Arc<Certificate>, task: Task) -> Answer {
        let (reply, mut answer) = oneshot::channel();
        self.jobs.try_send(Job { user, task, reply }).map_err(|_| Refusal::Unavailable)?;
        loop {
            match timeout(LOOK_EVERY, &mut answer).await {
                Ok(answer) => return answer.unwrap_or(Err(Refusal::Unavailable)),
                Err(_) if !self.status.health.is_good() => return Err(Refusal::Unavailable),
                Err(_) => {}
            }
        }
    }

    /// A self-revocation holds a certificate, so the limit leaves room for the CA's signature.
    async fn read(&self, body: Body) -> Result<axum::body::Bytes, Refusal> {
        let key = self.trust.ca.certificate.evolving_key();
        let limit = MAX_BODY_LEN + key.map_or(0, |key| x509::largest_signature(key.scheme()));
        axum::body::to_bytes(body, limit).await.map_err(|_| Refusal::Malformed)
    }
}
