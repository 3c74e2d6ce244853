"""What a column's title suggests that it holds. Each pattern is searched for in the title's words."""

import re
from collections.abc import Iterable
from functools import lru_cache


@lru_cache(4096)
def words_in(title: str) -> str:
    """A title in lower case, with one space between its words: "unitPrice_2" gives "unit price 2"."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title)
    return " ".join(re.findall(r"[^\W\d_]+|\d+|[#$€£]", parted)).casefold()


class Keywords:
    """Fits the titles with a word that matches `pattern`, and none that matches `unless`."""

    def __init__(self, pattern: str, unless: str = r"(?!)") -> None:
        self._pattern = pattern
        self._unless = unless

    def fits(self, title: str) -> bool:
        words = words_in(title)
        return bool(re.search(self._pattern, words)) and not re.search(self._unless, words)

    def among(self, titles: Iterable[str]) -> list[str]:
        return [title for title in titles if self.fits(title)]


_UNITS = (
    r"sold|demand|qty|quantity|units|pieces|pcs|menge|anzahl|absatz|verkauft|verkaufsmenge|stück|stückzahl|stk"
    r"|quantité|qté|qte|cantidad|unidades|quantità|quantidade|qtde?|aantal|antall?|ilość|množství|počet|количество|数量"
)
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

SHOP = Keywords(
    r"shop|store|branch|outlet|\bsite|location|restaurant|venue\b(?<!revenue)|filiale|standort|\bladen|magasin|boutique"
    r"|tienda|sucursal|negozio|winkel|vestiging|butik|loja|sklep|магазин|店"
)
# From the surest name of a product to the loosest.
PRODUCT_NAMES = (
    Keywords(_PRODUCT, unless=f"{_NO_NAME}|{_CODE}|{_GROUP}"),
    Keywords(
        r"descri|bezeichnung|beschreibung|benennung|libell|d[ée]signation|omschrijving|nazwa|název|\b(name|title)\b",
        unless=f"{_NO_NAME}|{_GROUP}|{_PAYMENT}|{_CALENDAR}|{_AHEAD}|{_WEATHER}|shop|store|branch|location|discount",
    ),
    Keywords(rf"{_PRODUCT}|\b(sku|plu|ean|upc|gtin|barcode)\b|stock code", unless=f"{_MONEY}|{_REMARK}|{_GROUP}|count"),
    Keywords(_GROUP, unless=f"{_NO_NAME}|^type$|pay|order|transaction|event|sale|line|day|card|tax|tender|dining"),
)
UNITS = Keywords(rf"\b({_UNITS})\b", unless=rf"{_PEOPLE}|price|preis|cost|\bvalue|refund|return|void|[$€£]")
# What an outcome is called, in a shop or elsewhere.
AMOUNT = Keywords(
    rf"\b({_UNITS}|sales?|count|orders|used|verkauf|verkäufe|verkaufte|abverkauf|nachfrage|ventes?|vendue?s?|ventas"
    r"|vendid[oa]s?|vendut[ieo]|verkocht|sålda|solgt|sprzedane|sprzedaż|prodáno|продано|販売数|销量"
    r"|tokens|seconds|ms|duration|latency|elapsed|took|bids?|rival|highest)\b"
)
MAYBE_MONEY = Keywords(r"sales|orders|vent|verkauf$")
# Amounts, but in a sheet of sales they are not the units that were sold.
BESIDE_SALES = Keywords(
    r"\b(price|preis|cost|revenue|turnover|umsatz|value|tax|vat|discount|eur|usd|gbp|temp|temperature|time"
    r"|stock|stocked|left|leftover|waste|wasted)\b|[$€£]"
)
_IDENTIFIER = Keywords(
    r"\b(ids?|uuid|sku|ean|upc|plu|gtin|isbn|zip|idx|index|unnamed|timestamp|time stamp|epoch|serial|seq|cumulative)\b"
    r"|(code|nummer|nr|(order|user|item|store|shop|product|receipt|row)id)$"
)
_LABEL = Keywords(
    r"(\b(no|num|number|ref|key|row|line|round|counter|receipt|invoice|ticket|order|transaction|bon|beleg|customer"
    r"|user|store|shop|branch|till|item|product|article|category|phone|year|yr|jahr|quarter|month|week|weekday|day"
    r"|date|datum|hour)|#)$"
)
SOLD_OUT = Keywords(r"sold ?out|sell ?out|stock ?out|out ?of ?stock|ausverkauft|épuisé|agotado|uitverkocht|esaurito")
LEFT_OVER = Keywords(
    r"\bleft|unsold|übrig|\brest(e|menge|bestand)?\b|retour|invendu|sobrante|invendut|onverkocht|remain|surplus"
    r"|closing stock|endbestand",
    unless=rf"{_MONEY}|{_CALENDAR}s",
)
WASTE = Keywords(r"waste|thrown|binned|discard|abfall|abschrift|verderb|schwund|merma", unless=_MONEY)
STOCKED = Keywords(
    r"stock(?! code)|baked|produced|prepared|delivered|\bmade\b|supplied|bestand|geliefert|gebacken|produziert"
    r"|lieferung|liefermenge|produ[ck]tion|fabriqué|livré|producid|horneado|gebakken|geleverd",
    unless=_MONEY,
)
# For goods that keep, what arrives is not the day's stock.
_ARRIVED = (
    r"deliver(ed|y|ies)|received|receipts|arriv(ed|als?)|goods in|inbound|restock(ed)?|supplied|baked|produced|\bmade\b"
    r"|geliefert|liefer(ung|menge)|wareneingang|zugang|gebacken|livré|livraison|reçu|recibid|entregad|geleverd"
)
ARRIVED = Keywords(_ARRIVED, unless=rf"{_MONEY}|\b(days?|date|time|fee|notes?|no|id|week ?days?)\b")
ON_ORDER = Keywords(
    rf"{_ARRIVED}|on order|\bordered|in transit|incoming|bestellt|commandé",
    unless=rf"{_MONEY}|\b(days?|date|time|on$|by|pre|week ?days?)\b|preorder|vorbest|précomm",
)
# By the option of a plan that would name the column.
TERMS = {
    "lead_time": Keywords(r"^(lead ?time|lieferzeit|délai)( in)?( days| weeks| tage)?$"),
    "shelf_life": Keywords(r"^(shelf ?life|keeps( for)?|haltbarkeit)( in)?( days| weeks| tage)?$"),
    "delivery_days": Keywords(r"^(delivery (week ?)?days?|liefertage?)$"),
    "holding": Keywords(r"^holding( costs?)?$"),
    "picking": Keywords(r"^picking$"),
    "minimum_order": Keywords(r"^(min(imum)? order( qty| quantity)?|moq|mindestbestellmenge)$"),
}
MONEY = Keywords(
    rf"{_MONEY}|\bsales\b", unless=r"discount|rabatt|remise|\btip|change|\bfee|profit|margin|round|\btax\b"
)
PRICE = Keywords(r"price|preis|prix|precio|prezzo|prijs", unless=r"total|gesamt|sum")
COST = Keywords(r"cost|kosten|coût|einkauf", unless=r"total|gesamt|sum")
OF_A_WHOLE_LINE = Keywords(
    r"total|gesamt|sum|gross|\bnet\b|sales|amount|betrag|revenue|umsatz", unless=r"unit|each|einzel"
)
RECEIPT = Keywords(_RECEIPT, unless=f"{_MONEY}|type|status")
CLOCK = Keywords(_CLOCK, unless="zone")
UTC = Keywords(r"\b(utc|gmt)\b")
KNOWN_AHEAD = Keywords(_AHEAD)
PEOPLE = Keywords(_PEOPLE)
BOOKKEEPING_DATE = Keywords(
    r"updat|modif|export|print|import|expir|best before|\bmhd\b|\b(week|month|woche|monat)\b"
    r"|geändert|void|refund|cancel"
)
# Neither a product, nor the name of one, nor its sales.
INCIDENTAL = Keywords(
    "|".join([_MONEY, _PEOPLE, _REMARK, _WEATHER, _CLOCK, _AHEAD, _PAYMENT, _RECEIPT, f"^{_CALENDAR}"])
    + r"|discount|rabatt|\btips?\b|\bfees?\b|profit|margin|refund|void|storn|\b(open|closed|hours)\b"
)


def _titled(words: str) -> Keywords:
    """Fits a title that has one of these words and no other, but for such as "logged" and "id"."""
    before = "(chosen|selected|shown|logged|logging|played|observed|behaviou?r|is|was|has)"
    return Keywords(rf"^({before} )?({words})( (id|name|index|idx|taken|chosen|shown|played))?$")


# In a table of decisions, each from the surest title to the loosest.
ACTION = (_titled("action|arm"), _titled("item|variant|variation|treatment|ad|creative|banner|offer|article|choice"))
REWARD = (_titled("reward|payoff"), _titled("click|clicked|conversion|converted|purchased?|revenue|outcome|success"))
PROPENSITY = (
    _titled("propensity( score)?|p ?score|(action|logging|selection|assignment) prob(ability)?"),
    _titled("p|prob|probability|chance"),
)


def names_rows(title: str) -> bool:
    """Whether a title is that of an id, a code or a date."""
    return _IDENTIFIER.fits(title) or (_LABEL.fits(title) and not AMOUNT.fits(title))


def names_a_product(title: str) -> bool:
    return any(keywords.fits(title) for keywords in PRODUCT_NAMES)


def names_a_series(title: str) -> bool:
    return SHOP.fits(title) or names_a_product(title)


def stock_role(title: str) -> str | None:
    """The option that a title suggests, among those that show sell-outs."""
    if SOLD_OUT.fits(title):
        return "sold_out"
    if LEFT_OVER.fits(title) or WASTE.fits(title):
        return "left_over"
    return "stocked" if STOCKED.fits(title) else None


def product_in(title: str) -> str:
    """A title without the words for its role.

    >>> [product_in(title) for title in ("Rye sold", "left over: Rye", "sold")]
    ['Rye', 'Rye', '']
    """
    with_one_word_roles = re.sub(r"(?i)sold[ _-]out|left[ _-]overs?", "left", title)
    words = re.split(r"[\s_:()]+|\s-\s", with_one_word_roles)
    return " ".join(word for word in words if word and not (AMOUNT.fits(word) or stock_role(word)))
