"""How often a small sales sheet in one of Windows' code pages is read with the right letters.

The products' names are model-written. Each sheet has one to eight of them, and at least one letter beyond ASCII.
"""

import random
from collections import Counter
from contextlib import suppress

from sidebandit import InputError
from sidebandit.files.text import decode

SHOPS = {  # the encoding, the titles and the products
    "German": (
        "cp1252",
        "Datum;Artikel;Menge",
        "Brötchen,Käsekuchen,Brezel,Müsli,Weißbrot,Nussecke,Rührei,Öl,Äpfel,Kaffee groß",
    ),
    "French": (
        "cp1252",
        "Date;Produit;Ventes",
        "Éclair,Crêpe,Café,Baguette,Pâté,Thé,Bœuf,Gâteau,Crème brûlée,Pain au maïs",
    ),
    "Spanish": ("cp1252", "Fecha;Producto;Ventas", "Jamón,Piña,Café,Pan,Champiñón,Atún,Plátano,Maíz,Churros,Buñuelos"),
    "Portuguese": ("cp1252", "Data;Produto;Vendas", "Pão,Maçã,Açaí,Café,Limão,Feijão,Pastel de nata,Água,Pêssego,Bolo"),
    "Italian": ("cp1252", "Data;Prodotto;Venduti", "Caffè,Tiramisù,Babà,Tè,Ragù,Cornetto,Bignè,Purè,Focaccia,Baccalà"),
    "Swedish": ("cp1252", "Datum;Vara;Antal", "Smörgås,Rågbröd,Kanelbulle,Räkor,Mjölk,Tårta,Ägg,Semla,Blåbärspaj,Öl"),
    "Danish": ("cp1252", "Dato;Vare;Antal", "Rugbrød,Smørrebrød,Æbler,Wienerbrød,Kage,Mælk,Pølse,Øl,Rundstykke,Blåbær"),
    "Finnish": (
        "cp1252",
        "Pvm;Tuote;Myyty",
        "Ruisleipä,Sämpylä,Pulla,Kahvi,Täytekakku,Jäätelö,Munkki,Pähkinä,Viineri,Pyörykkä",
    ),
    "English": (
        "cp1252",
        "date,item,sold",
        "Café latte,Baker’s dozen,Jalapeño roll,Scone,£5 box,Tea – large,Bagel,½ loaf,Cola®,€2 deal",
    ),
    "British": ("cp1252", "date,price,sold", "£1.20,£0.45,£12.00,£3.50,£2.00,£0.99,£4.25,£7.10,£5.00,£2.75"),
    "Polish": (
        "cp1250",
        "Data;Produkt;Sztuk",
        "Bułka,Pączek,Chleb żytni,Drożdżówka,Sernik,Chałka,Masło,Śledź,Mąka,Jabłecznik",
    ),
    "Czech": ("cp1250", "Datum;Produkt;Kusy", "Rohlík,Chléb,Koláč,Větrník,Šátek,Houska,Věneček,Řízek,Čaj,Žemle"),
    "Hungarian": (
        "cp1250",
        "Nap;Cikk;Darab",
        "Kenyér,Pogácsa,Túrós táska,Kifli,Tepertő,Kürtőskalács,Rétes,Szőlő,Fűszer,Zsemle",
    ),
    "Croatian": ("cp1250", "Datum;Artikl;Komada", "Kruh,Ćevapi,Čaj,Štrudla,Kolač,Pogača,Žemlja,Đuveč,Burek,Palačinke"),
    "Russian": ("cp1251", "Дата;Товар;Продано", "Хлеб,Батон,Булочка,Пирожок,Молоко,Чай,Кофе,Торт,Сырник,Ватрушка"),
    "Ukrainian": ("cp1251", "date;item;sold", "Хліб,Паляниця,Пиріг,Молоко,Кава,Тістечко,Вареники,Сир,Яйця,Печиво"),
    "Greek": ("cp1253", "date;item;sold", "Ψωμί,Κουλούρι,Τυρόπιτα,Καφές,Γάλα,Μπουγάτσα,Τσουρέκι,Νερό,Φέτα,Κέικ"),
    "Turkish": ("cp1254", "Tarih;Mal;Adet", "Poğaça,Börek,Simit,Çay,Açma,Şeker,Sütlaç,Kadayıf,Yoğurt,Fıstık"),
    "Lithuanian": (
        "cp1257",
        "Data;Produktas;Kiekis",
        "Duona,Bandelė,Šakotis,Sūris,Pyragėlis,Kava,Žuvis,Dešra,Grietinė,Mėsa",
    ),
    "Hebrew": ("cp1255", "date,item,sold", "לחם,חלה,פיתה,עוגה,קפה,חלב,בורקס,גבינה,סופגניה,לחמניה"),
    "Arabic": ("cp1256", "date,item,sold", "خبز,قهوة,شاي,كعك,حليب,جبن,فطيرة,بقلاوة,تمر,عصير"),
    "Japanese": ("cp932", "日付,商品,数量", "食パン,あんパン,メロンパン,牛乳,おにぎり,弁当,ｺｰﾋｰ,緑茶,ケーキ①,寿司"),
    "Chinese": ("gbk", "日期,商品,销量", "面包,蛋糕,牛奶,包子,饺子,豆浆,油条,咖啡,月饼,绿茶"),
    "Taiwanese": ("cp950", "日期,商品,銷量", "麵包,蛋糕,牛奶,包子,餃子,豆漿,油條,咖啡,鳳梨酥,綠茶"),
    "Korean": ("cp949", "날짜,상품,수량", "식빵,케이크,우유,커피,김밥,단팥빵,도넛,녹차,샌드위치,만두"),
}


def sheets(seed, count):
    """The language, the number of products, the text and its bytes."""
    draw = random.Random(seed)
    for language, (encoding, titles, products) in SHOPS.items():
        delimiter = ";" if ";" in titles else ","
        for size in (1, 3, 8) * count:
            text = ""
            while text.isascii():
                chosen = draw.sample(products.split(","), size)
                days = range(1, draw.choice([2, 8, 29]))
                rows = [(f"2025-02-{day:02}", name, str(draw.randrange(99))) for day in days for name in chosen]
                text = "\r\n".join([titles, *map(delimiter.join, rows), ""])
            yield language, size, text, text.encode(encoding)


if __name__ == "__main__":
    COUNT = 30
    right = Counter()
    for language, size, text, content in sheets(2, COUNT):
        with suppress(InputError):
            right[language, size] += decode(content) == text
    print(f"Of {COUNT} sheets with 1, 3 and 8 products, those read right:")
    for language in SHOPS:
        print(f"{language:12}", *(f"{right[language, size]:4}" for size in (1, 3, 8)))
