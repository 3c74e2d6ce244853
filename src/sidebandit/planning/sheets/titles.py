"""What a column's title suggests that it holds. Each pattern is searched for in the title's words."""

import re

from sidebandit.tables.guessing import words_of


class Title:
    """The titles of one kind: those with a word that fits `pattern`, and none that fits `unless`."""

    def __init__(self, pattern: str, unless: str = r"(?!)") -> None:
        self._pattern = re.compile(pattern)
        self._unless = re.compile(unless)

    def fits(self, title: str) -> bool:
        words = words_of(title)
        return bool(self._pattern.search(words)) and not self._unless.search(words)

    def among(self, titles: list[str]) -> list[str]:
        return [title for title in titles if self.fits(title)]


_MONEY = (
    r"price|preis|prix|precio|prezzo|prijs|\bpris|cena|cost|kosten|\bvalue|\bwert|amount|betrag|revenue|umsatz|turnover"
    r"|gross|brutto|\bnet\b|netto|total|gesamt|summ[ae]|\bsum\b|montant|importe?\b|importo|bedrag|belopp|kwota|valor"
    r"|\b(eur|usd|gbp|chf)\b|[$€£]"
)
_PEOPLE = (
    r"customer|kund|client|guest|\bgast|staff|employee|mitarbeit|cashier|kassier|bedien|server|waiter|kellner|\buser"
    r"|clerk|manager|supplier|lieferant|vendor|baker\b|billing|shipping|visitor|footfall|besucher"
)
_REMARK = r"\bnotes?\b|comment|remark|notiz|bemerk|kommentar|reason|grund|modifier|option"
_WEATHER = r"\b(weather|wetter|sky|temp|temperature?|rain|rainfall|regen|snow|sunshine|wind|humidity|precipitation)\b"
_CALENDAR = r"\b(weekday|wochentag|dow|day|tag|jour|week|woche|kw|month|monat|year|jahr|quarter|season|date|datum)\b"
_CLOCK = r"\b(time|uhrzeit|zeit|heure|hora|ora|tijd|tid|czas|hour|stunde)\b"
_AHEAD = r"promo|offer|holiday|event|aktion|angebot|ferien|feiertag"
_PAYMENT = (
    r"pay|zahl(ung|art)|tender|\bcard\b|currency|währung|channel|source|device|register|\btill\b|kasse|terminal"
    r"|\btable\b|tisch|\bseat|dining|status|\btype\b|\btyp\b|\bart\b|\bunit\b|einheit|zone|\btax|\bvat\b|mwst|steuer"
)
_RECEIPT = (
    r"receipt|invoice|ticket|transaction|\bbon(nr|nummer)?\b|beleg|rechnung|\b(order|check|bill) ?(id|n[our]|#|$)"
)
_NO_NAME = rf"{_MONEY}|{_PEOPLE}|{_REMARK}|\b(qty|quantity|count|sold|sales|menge|anzahl|stock|status|weight)\b"
_CODE = r"\b(id|no|nr|number|code|sku|plu|ean|upc|gtin|barcode)\b|nummer"
_GROUP = r"categor|kategorie|group|gruppe|family|department|\b(type|size|größe)\b|flavou?r|variant|variation|sorte"
_PRODUCT = (
    r"produ[ck]t(?!ion)|produit|prodott|produto|item|arti[ck]|artíc|dish|gericht|speise|gebäck|\bwaren?\b|\bvar[ae]\b"
    r"|towar|zboží|товар|商品|品名"
)

SHOP = Title(
    r"shop|store|branch|outlet|\bsite|location|restaurant|venue\b(?<!revenue)|filiale|standort|\bladen|magasin|boutique"
    r"|tienda|sucursal|negozio|winkel|vestiging|butik|loja|sklep|магазин|店"
)
# From the surest name of a product to the loosest.
PRODUCT_NAMES = (
    Title(_PRODUCT, unless=f"{_NO_NAME}|{_CODE}|{_GROUP}"),
    Title(
        r"descri|bezeichnung|beschreibung|benennung|libell|d[ée]signation|omschrijving|nazwa|název|\b(name|title)\b",
        unless=f"{_NO_NAME}|{_GROUP}|{_PAYMENT}|{_CALENDAR}|{_AHEAD}|{_WEATHER}|shop|store|branch|location|discount",
    ),
    Title(rf"{_PRODUCT}|\b(sku|plu|ean|upc|gtin|barcode)\b|stock code", unless=f"{_MONEY}|{_REMARK}|{_GROUP}|count"),
    Title(_GROUP, unless=f"{_NO_NAME}|^type$|pay|order|transaction|event|sale|line|day|card|tax|tender|dining"),
)
UNITS = Title(
    r"\b(sold|demand|qty|quantity|units|pieces|pcs|menge|anzahl|absatz|verkauft|verkaufsmenge|stück|stückzahl|stk"
    r"|quantité|qté|qte|cantidad|unidades|quantità|quantidade|qtde?|aantal|antall?|ilość|množství|počet|количество|数量)\b",
    unless=rf"{_PEOPLE}|price|preis|cost|\bvalue|refund|return|void|[$€£]",
)
SOLD_OUT = Title(r"sold ?out|sell ?out|stock ?out|out ?of ?stock|ausverkauft|épuisé|agotado|uitverkocht|esaurito")
LEFT_OVER = Title(
    r"\bleft|unsold|übrig|\brest(e|menge|bestand)?\b|retour|invendu|sobrante|invendut|onverkocht|remain|surplus"
    r"|closing stock|endbestand",
    unless=rf"{_MONEY}|{_CALENDAR}s",
)
WASTE = Title(r"waste|thrown|binned|discard|abfall|abschrift|verderb|schwund|merma", unless=_MONEY)
STOCKED = Title(
    r"stock(?! code)|baked|produced|prepared|delivered|\bmade\b|supplied|bestand|geliefert|gebacken|produziert"
    r"|lieferung|liefermenge|produ[ck]tion|fabriqué|livré|producid|horneado|gebakken|geleverd",
    unless=_MONEY,
)
MONEY = Title(rf"{_MONEY}|\bsales\b", unless=r"discount|rabatt|remise|\btip|change|\bfee|profit|margin|round|\btax\b")
PRICE = Title(r"price|preis|prix|precio|prezzo|prijs", unless=r"total|gesamt|sum")
COST = Title(r"cost|kosten|coût|einkauf", unless=r"total|gesamt|sum")
OF_A_WHOLE_LINE = Title(
    r"total|gesamt|sum|gross|\bnet\b|sales|amount|betrag|revenue|umsatz", unless=r"unit|each|einzel"
)
TOTAL = Title(r"^((grand|sub|daily|day|week|weekly) ?)?(totals?|totale|totaal|sum|summe|gesamt(summe)?|tagessumme)$")
RECEIPT = Title(_RECEIPT, unless=f"{_MONEY}|type|status")
CLOCK = Title(_CLOCK, unless="zone")
UTC = Title(r"\b(utc|gmt)\b")
KNOWN_AHEAD = Title(_AHEAD)
PEOPLE = Title(_PEOPLE)
BOOKKEEPING_DATE = Title(
    r"updat|modif|export|print|import|expir|best before|\bmhd\b|\b(week|month|woche|monat)\b"
    r"|geändert|void|refund|cancel"
)
# Neither a product, nor the name of one, nor its sales.
INCIDENTAL = Title(
    "|".join([_MONEY, _PEOPLE, _REMARK, _WEATHER, _CLOCK, _AHEAD, _PAYMENT, _RECEIPT, f"^{_CALENDAR}"])
    + r"|discount|rabatt|\btips?\b|\bfees?\b|profit|margin|refund|void|storn|\b(open|closed|hours)\b"
)


def names_a_product(title: str) -> bool:
    return any(kind.fits(title) for kind in PRODUCT_NAMES)


def names_a_series(title: str) -> bool:
    return SHOP.fits(title) or names_a_product(title)


def stock_role(title: str) -> str | None:
    """The option that a title suggests, among those that show sell-outs."""
    kinds = {"sold_out": [SOLD_OUT], "left_over": [LEFT_OVER, WASTE], "stocked": [STOCKED]}
    return next((role for role, titles in kinds.items() if any(kind.fits(title) for kind in titles)), None)
