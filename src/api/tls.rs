//! The server's certificate, reloaded when its files change.

use std::sync::Arc;

use parking_lot::RwLock;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::config::{FileError, TlsFiles, Watcher, read_bytes};
use crate::model::limits;

#[derive(Clone)]
pub struct Tls(Arc<RwLock<TlsAcceptor>>);

impl Tls {
    /// Loads the files. The future follows them until it is dropped.
    pub fn load(files: TlsFiles) -> Result<(Self, impl Future<Output = ()>), FileError> {
        let mut watcher = Watcher::default();
        watcher.follow([files.certificate.clone(), files.private_key.clone()]);
        let current = Arc::new(RwLock::new(acceptor(&files)?));
        Ok((Self(Arc::clone(&current)), async move {
            loop {
                watcher.changed().await;
                match acceptor(&files) {
                    Ok(acceptor) => {
                        *current.write() = acceptor;
                        tracing::info!("certificate reloaded");
                    }
                    Err(error) => tracing::error!(
                        error = error.to_string(),
                        "the certificate was not reloaded, and the old one stays"
                    ),
                }
            }
        }))
    }

    pub fn acceptor(&self) -> TlsAcceptor {
        self.0.read().clone()
    }
}

pub fn check_certificate(files: &TlsFiles) -> Result<(), FileError> {
    acceptor(files).map(drop)
}

fn acceptor(TlsFiles { certificate, private_key }: &TlsFiles) -> Result<TlsAcceptor, FileError> {
    let chain: Result<Vec<_>, _> =
        CertificateDer::pem_slice_iter(&read_bytes(certificate, limits::PEM_BYTES)?).collect();
    let chain = chain
        .ok()
        .filter(|chain| !chain.is_empty())
        .ok_or_else(|| FileError::new(certificate, "holds no PEM certificate"))?;
    let key = PrivateKeyDer::from_pem_slice(&read_bytes(private_key, limits::PEM_BYTES)?);
    let key = key.map_err(|_| FileError::new(private_key, "holds no unencrypted PEM private key"))?;
    let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key));
    let mut config = config
        .map_err(|error| FileError::new(private_key, format_args!("does not go with the certificate: {error}")))?;
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(Arc::new(config).into())
}
