export interface KeyAndCertificate {
  key: string;
  cert: string;
}

/** Where the API gets its certificate from. */
export interface TlsSource {
  readonly pair: KeyAndCertificate;
  /** The API sets it, to serve new connections with a new certificate. */
  onChange?: (pair: KeyAndCertificate) => void;
  /** The fingerprints of the keys that a new token is to vouch for. */
  pins(): string[];
}
