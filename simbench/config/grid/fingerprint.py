from simbench.plugins.fingerprint import Fingerprints  # noqa: F401  # FORWARD
