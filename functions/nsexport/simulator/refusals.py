"""NetSuite's error replies, in English and in the translation that a foreign account gets."""

from http import HTTPStatus
from typing import Any


class Refusal(Exception):
    def __init__(self, status: int, code: str, english: str, translated: str, **pointers: str) -> None:
        super().__init__(english)
        self.status = status
        self.headers: dict[str, str] = {}
        self.code = code
        self._translated = translated
        self._pointers = {f"o:{name}": value for name, value in pointers.items()}

    def document(self, *, translate: bool) -> dict[str, Any]:
        detail = self._translated if translate else str(self)
        document = {
            "type": "https://www.rfc-editor.org/rfc/rfc9110.html#section-15.5.1",
            "title": HTTPStatus(self.status).phrase,
            "status": self.status,
            "o:errorDetails": [{"detail": detail, **self._pointers, "o:errorCode": self.code}],
        }
        if self.status == HTTPStatus.TOO_MANY_REQUESTS:
            document |= {"title": "Bad Request", "o:errorCode": "USER_ERROR"}
        return document


class TokenRefusal(Refusal):
    """The token route answers in OAuth's format, not in NetSuite's."""

    def __init__(self, code: str) -> None:
        super().__init__(401 if code == "invalid_client" else 400, code, code, code)

    def document(self, *, translate: bool) -> dict[str, Any]:
        return {"error": str(self)}


def invalid_login() -> Refusal:
    return Refusal(401, "INVALID_LOGIN", "Invalid login attempt.", "Tentativa de login inválida.")


def invalid_signature(realm: str) -> Refusal:
    refusal = invalid_login()
    refusal.headers["WWW-Authenticate"] = f'OAuth realm="{realm}"'
    return refusal


def invalid_token(realm: str) -> Refusal:
    refusal = invalid_login()
    refusal.headers["WWW-Authenticate"] = (
        f'Bearer realm="{realm}", error="invalid_token", error_description="Invalid login attempt."'
    )
    return refusal


def throttled() -> Refusal:
    english = "Concurrent request limit exceeded. Request blocked."
    return Refusal(429, "CONCURRENCY_LIMIT_EXCEEDED", english, "Limite de solicitações simultâneas excedido.")


def unexpected() -> Refusal:
    english = "An unexpected error occurred. Error ID: sim0001"
    return Refusal(500, "UNEXPECTED_ERROR", english, "Ocorreu um erro inesperado. ID do erro: sim0001")


def forbidden() -> Refusal:
    return Refusal(403, "INSUFFICIENT_PERMISSION", "Permission Violation.", "Violação de permissão.")


def not_found(name: str) -> Refusal:
    return Refusal(404, "NONEXISTENT_ID", f"'{name}' does not exist.", f"'{name}' não existe.")


def invalid_request() -> Refusal:
    return Refusal(400, "INVALID_REQUEST", "The request is malformed.", "A solicitação está malformada.")


def invalid_header(name: str) -> Refusal:
    english = f"The required request header '{name}' is missing or invalid."
    return Refusal(400, "INVALID_HEADER", english, f"O cabeçalho '{name}' está ausente ou inválido.", errorHeader=name)


def wrong_language(language: str) -> Refusal:
    english = f"Set the header to the default company language value '{language}'."
    translated = f"Defina o cabeçalho com o valor do idioma padrão da empresa '{language}'."
    return Refusal(400, "INVALID_HEADER", english, translated, errorHeader="Accept-Language")


def wrong_content_language(language: str) -> Refusal:
    english = f"Set the Content-Language header to the default company language value '{language}'."
    translated = f"Defina o cabeçalho Content-Language com o valor do idioma padrão da empresa '{language}'."
    return Refusal(400, "INVALID_HEADER", english, translated)


def invalid_content(name: str) -> Refusal:
    english = f"The field '{name}' does not exist on this record, or its value is invalid."
    return Refusal(400, "INVALID_CONTENT", english, f"O campo '{name}' ou o seu valor é inválido.", errorPath=name)


def refused_write(reason: str) -> Refusal:
    return Refusal(400, "USER_ERROR", f"Error while accessing a resource. {reason}", "Erro ao acessar um recurso.")


def invalid_parameter(name: str) -> Refusal:
    english = f"The specified query parameter '{name}' is invalid."
    return Refusal(400, "INVALID_PARAMETER", english, f"O parâmetro '{name}' é inválido.", errorQueryParam=name)


def offset_out_of_bounds(rows: int) -> Refusal:
    english = f"The specified query parameter 'offset' is out of bounds. Provide value between 0 and {rows}"
    translated = f"O parâmetro 'offset' está fora dos limites. Informe um valor entre 0 e {rows}"
    return Refusal(404, "INVALID_PARAMETER", english, translated, errorQueryParam="offset")


def unsupported(cause: str) -> Refusal:
    """NetSuite names no cause; the simulator adds one, in brackets, to help whoever wrote the query."""
    return _bad_search(f"Invalid or unsupported search [{cause}]", "Pesquisa inválida ou sem suporte")


def unknown_table(name: str) -> Refusal:
    return _bad_search(f"Invalid search type: {name}", f"Tipo de pesquisa inválido: {name}")


def barred_table(name: str) -> Refusal:
    return _bad_search(f"Record '{name}' was not found.", f"O registro '{name}' não foi encontrado.")


def unknown_identifier(name: str, sources: list[str]) -> Refusal:
    known = "{" + ", ".join(f"{source}={source}" for source in sources) + "}"
    return _bad_search(
        f"Unknown identifier '{name}'. Available identifiers are: {known}.",
        f"Identificador desconhecido '{name}'. Os identificadores disponíveis são: {known}.",
    )


def not_exposed(name: str, table: str) -> Refusal:
    return _bad_search(
        f"Field '{name}' for record '{table}' was not found. Reason: NOT_EXPOSED",
        f"O campo '{name}' do registro '{table}' não foi encontrado. Motivo: NOT_EXPOSED",
    )


def _bad_search(english: str, translated: str) -> Refusal:
    return Refusal(
        400,
        "INVALID_PARAMETER",
        f"Invalid search query. Detailed unprocessed description follows. Search error occurred: {english}",
        f"Consulta de pesquisa inválida. Ocorreu um erro de pesquisa: {translated}",
        errorQueryParam="q",
    )
