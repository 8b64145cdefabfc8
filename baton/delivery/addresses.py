"""Addresses and domains in the form that goes on the wire, which is also the form that is compared."""


def ascii_domain(domain: str) -> str:
    """Raises `UnicodeError` if there is no such form."""
    if domain.isascii():
        return domain.lower()
    # Python's own codec follows IDNA 2003, which would send mail for straße.de to strasse.de.
    import idna

    return idna.encode(domain, uts46=True).decode()


def on_the_wire(address: str) -> str:
    """Takes a bare domain too. The part before the @ has no ASCII form, and stays as it is."""
    local, at, domain = address.rpartition("@")
    return f"{local}{at}{ascii_domain(domain)}"
