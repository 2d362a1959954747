"""Thirty generated tables with nothing wrong in them, from many trades, in Spanish and English."""

import datetime
import uuid

import numpy as np
import pyarrow as pa


def words(text):
    return [word.strip() for word in text.split(",")]


GIVEN = words(
    "María, José, Ana, Juan, Lucía, Mario, Daniel, Daniela, Sofía, Luis, Luisa, Marta, Martín, Carla, Carlos, James, "
    "Mary, John, Joan, Emma, Olivia, Noah, Wei, Priya, Ahmed, Kwame, Yuki, Ingrid, Jean-Luc, Ana Laura, "
    "Gabriel, Gabriela"
)
FAMILY = words(
    "García, Rodríguez, González, Fernández, Hernández, López, Martínez, Pérez, Silva, Smith, Johnson, Brown, Jones, "
    "Miller, Wilson, O'Brien, McDonald, Nguyen, Kim, Patel, de León, Müller, Rossi, Cohen, Ivanov, Okafor, Smith-Jones"
)
CITIES = words(
    "Montevideo, Salto, Paysandú, Las Piedras, Rivera, Maldonado, Tacuarembó, Melo, Mercedes, Artigas, Minas, "
    "San José de Mayo, Durazno, Florida, Treinta y Tres, Rocha, Fray Bentos, Trinidad"
)
COUNTRIES = words(
    "United States, India, Brazil, Australia, Germany, United Kingdom, Nigeria, Mexico, Iran, Iraq, South Korea, "
    "Austria, Slovakia, Slovenia, Ireland, Iceland, Niger, Côte d'Ivoire, Guinea-Bissau, North Korea, Zambia, Gambia"
)
STATES = words("CA, TX, FL, NY, PA, IL, OH, GA, NC, MI, NJ, VA, WA, AZ, MA, SC, SD, ND, NE, NV")
STREETS = words("Main St, Oak Ave, Park Rd, Martin Luther King Blvd, 5th Ave, Elm St, Lake Shore Dr, Broadway")
PROSE = words(
    "the, order, arrived, late, good, quality, would, buy, again, support, never, answered, price, fair, box, was, "
    "damaged, works, as, described, easy, to, install, battery, lasts, long, too, small, for, me, and, very, happy"
)


class Draw:
    def __init__(self, rows, seed):
        self.n, self.rng = rows, np.random.default_rng(seed)

    def ids(self, start=1):
        return np.arange(start, start + self.n)

    def ints(self, low, high):
        return self.rng.integers(low, high + 1, self.n)

    def pick(self, choices, weights=None):
        choices = words(choices) if isinstance(choices, str) else choices
        weights = np.ones(len(choices)) if weights is None else np.array(weights, dtype=float)
        return pa.array(choices).take(self.rng.choice(len(choices), self.n, p=weights / weights.sum()))

    def zipf(self, choices):
        choices = words(choices) if isinstance(choices, str) else choices
        return self.pick(choices, 1 / np.arange(1, len(choices) + 1))

    def normal(self, mean, deviation, digits=2):
        return self.rng.normal(mean, deviation, self.n).round(digits)

    def skewed(self, median, sigma, digits=2):
        return (median * self.rng.lognormal(0, sigma, self.n)).round(digits)

    def waits(self, mean, digits=1):
        return self.rng.exponential(mean, self.n).round(digits)

    def counts(self, mean):
        return self.rng.poisson(mean, self.n)

    def flag(self, share):
        return self.rng.random(self.n) < share

    def days(self, start, span):
        return np.datetime64(start) + self.ints(0, span)

    def instants(self, start, days, zone=None):
        moments = np.datetime64(start, "us") + self.ints(0, days * 86_400) * 10**6
        return pa.array(moments).cast(pa.timestamp("us", zone))

    def text(self, template, *parts):
        return [template.format(*row) for row in zip(*(pa.array(part).to_pylist() for part in parts), strict=True)]

    def people(self):
        return self.text("{} {}", self.zipf(GIVEN), self.zipf(FAMILY))

    def uuids(self):
        return [str(uuid.UUID(bytes=self.rng.bytes(16), version=4)) for _ in range(self.n)]

    def prose(self):
        return [" ".join(self.rng.choice(PROSE, size)).capitalize() + "." for size in self.ints(3, 14)]

    def gaps(self, values, share):
        return pa.compute.if_else(pa.array(self.flag(share)), None, pa.array(values))


def orders(d):
    placed = d.days("2021-01-01", 1200)
    return {
        "order_id": d.ids(100_001),
        "customer_id": d.ints(1, 60_000),
        "placed": placed,
        "shipped": d.gaps(placed + d.counts(3), 0.03),
        "amount": d.skewed(60, 1.1),
        "items": 1 + d.counts(1.4),
        "status": d.pick("delivered, shipped, cancelled, returned", [88, 7, 3, 2]),
    }


def customers(d):
    return {
        "customerId": d.ids(),
        "firstName": d.zipf(GIVEN),
        "lastName": d.zipf(FAMILY),
        "email": d.text(
            "{}{}@{}", d.pick("ana, j.smith, li_wei, mk"), d.ids(), d.zipf("mail.com, uni.edu.uy, my-co.io")
        ),
        "phone": d.text("({}) {}-{:04}", d.ints(201, 989), d.ints(200, 999), d.ints(0, 9999)),
        "address": d.text("{} {}", d.skewed(400, 1.2, 0).astype(int) + 1, d.zipf(STREETS)),
        "state": d.zipf(STATES),
        "zip": d.text("{:05}", d.ints(1001, 99_950)),
        "birthDate": d.days("1940-01-01", 23_000),
    }


def sensors(d):
    hours = np.arange(d.n) / 60
    return {
        "measured_at": np.datetime64("2024-01-01", "us") + np.arange(d.n) * 60 * 10**6,
        "temperature": (6 + 11 * np.sin(hours / 1394) + 4 * np.sin(hours / 3.82) + d.normal(0, 2)).round(1),
        "humidity": (100 * d.rng.beta(6, 3, d.n)).round(),
        "pressure": d.normal(1013, 8, 1),
        "wind": (5 * d.rng.weibull(2, d.n)).round(1),
        "rain": d.flag(0.1) * d.waits(2),
    }


def funcionarios(d):
    return {
        "legajo": d.ids(5001),
        "nombre": d.people(),
        "edad": d.ints(20, 65),
        "sueldo": d.skewed(62_000, 0.45, 0),
        "area": d.zipf("Ventas, Operaciones, Recursos Humanos, TI, Jurídica, I+D"),
        "ingreso": d.days("1995-03-01", 10_000),
    }


def web_log(d):
    return {
        "request": d.ids(),
        "at": d.instants("2024-05-01", 7, "UTC"),
        "method": d.pick("GET, POST, PUT, HEAD", [85, 12, 2, 1]),
        "status": d.pick([200, 304, 302, 404, 500, 503], [86, 6, 3, 4, 0.8, 0.2]),
        "latency_ms": d.skewed(80, 0.9, 1),
        "bytes": d.skewed(9000, 1.8, 0).astype(int) + 1,
        "path": d.zipf(["/", "/login", "/api/v1/items", "/app.js", "/cart"]),
    }


def products(d):
    kinds = d.pick("Desk, Chair, Lamp, Shelf, Sofa, Table, Mirror, Rug")
    return {
        "sku": d.text("SKU-{:05}", d.ids()),
        "product_name": d.text("{} {} {}", d.pick("Oak, Steel, Pine"), kinds, d.ids(10)),
        "price": d.skewed(45, 0.9, 0) + 0.99,
        "stock": d.rng.negative_binomial(2, 0.03, d.n),
        "active": d.flag(0.9),
    }


def ledger(d):
    return {
        "entry": d.ids(),
        "account": d.ints(1000, 4999),
        "posted": d.days("2023-01-01", 364),
        "amount": np.where(d.flag(0.6), -1, 1) * d.skewed(150, 1.6),
        "currency": d.pick("USD, EUR, GBP, UYU", [80, 12, 4, 4]),
    }


def pacientes(d):
    height = d.normal(168, 9, 0)
    return {
        "historia": d.text("HC{:06}", d.ids(300)),
        "sexo": d.pick("F, M"),
        "talla_cm": height,
        "peso_kg": (d.skewed(26, 0.16) * (height / 100) ** 2).round(1),
        "glucemia": d.gaps(d.skewed(98, 0.22, 0), 0.05),
        "grupo_sanguineo": d.pick("O+, A+, B+, O-, A-, AB+, B-, AB-", [42, 32, 9, 7, 5, 3, 1, 1]),
    }


def survey(d):
    answers = {f"q{number}": d.pick([1, 2, 3, 4, 5], d.rng.dirichlet([3, 5, 8, 9, 6])) for number in range(1, 9)}
    return {"respondent": d.ids(), **answers, "pain": d.pick("None, Mild, Moderate, Severe", [4, 3, 2, 1])}


def trips(d):
    km = d.skewed(3, 0.8) + 0.1
    return {
        "trip": d.ids(),
        "start": d.instants("2023-06-01", 90),
        "km": km,
        "fare": (3 + 1.7 * km + d.waits(2)).round(2),
        "tip": d.flag(0.6) * d.skewed(2.5, 0.6),
        "passengers": d.pick([1, 2, 3, 4, 5, 6], [70, 15, 5, 3, 4, 3]),
        "lat": d.normal(40.75, 0.03, 5),
        "lon": d.normal(-73.98, 0.04, 5),
    }


def municipios(d):
    return {
        "codigo": d.text("{:04}", d.ids(101)),
        "poblacion": (800 * (1 + d.rng.pareto(1.1, d.n))).astype(int),
        "superficie_km2": d.skewed(300, 1.2, 1),
        "departamento": d.pick(CITIES),
    }


def quotes(d):
    returns = d.rng.standard_t(4, d.n) * 0.01
    return {
        "day": np.busday_offset("2012-01-02", np.arange(d.n)),
        "close": (50 * np.exp(returns.cumsum())).round(2),
        "change": returns.round(5),
        "volume": d.skewed(3e6, 0.6, 0).astype(int),
    }


def reviews(d):
    return {
        "review_id": d.uuids(),
        "stars": d.pick([1, 2, 3, 4, 5], [10, 5, 8, 20, 57]),
        "body": d.prose(),
        "helpful_votes": d.rng.geometric(0.4, d.n) - 1,
        "country": d.zipf(COUNTRIES),
    }


def notas(d):
    return {
        "matricula": d.ids(20_240_001),
        "estudiante": d.people(),
        "nota": np.clip(d.normal(7.5, 2.2, 0), 1, 12),
        "asistencia": d.rng.beta(9, 1.3, d.n).round(2),
        "turno": d.pick("Mañana, Tarde, Noche"),
    }


def flights(d):
    airports = "ATL, LAX, ORD, DFW, DEN, JFK, SFO, SEA, LAS, MCO, MIA, SAN, SAT"
    return {
        "leg": d.ids(),
        "flight": d.text("{}{}", d.zipf("AA, DL, UA, WN, AS"), d.ints(1, 2999)),
        "origin": d.zipf(airports),
        "departs": d.text("{:02}:{:02}", d.ints(5, 23), 5 * d.ints(0, 11)),
        "date": d.days("2019-01-01", 364),
        "delay_min": d.gaps((d.skewed(14, 1.0, 0) - 15).astype(int), 0.02),
    }


def claims(d):
    return {
        "claim_no": d.text("CL/{}/{:06}", d.ints(2019, 2024), d.ids()),
        "paid": (900 * d.rng.pareto(1.8, d.n) + 50).round(2),
        "deductible": d.pick([250, 500, 1000, 2500], [25, 45, 27, 3]),
        "cover": d.pick("Plan A, Plan B, Plan C", [80, 17, 3]),
    }


def viviendas(d):
    area = d.skewed(75, 0.45, 0)
    return {
        "padron": d.rng.choice(400_000, d.n, replace=False),
        "m2": area,
        "dormitorios": d.pick([0, 1, 2, 3, 4], [1, 4, 7, 5, 1]),
        "precio_usd": (area * d.skewed(2100, 0.25)).round(-3),
        "ciudad": d.zipf(CITIES),
        "construida": 2024 - d.waits(28, 0),
    }


def app_events(d):
    return {
        "event_id": d.uuids(),
        "user_id": d.rng.zipf(1.3, d.n) % 50_000 + 1,
        "epoch_ms": 1_700_000_000_000 + d.ints(0, 10**9),
        "event": d.zipf("page_view, click, scroll, add_to_cart, sign_in, sign_up, sign_out, purchase"),
        "os": d.zipf("Android, iOS, Windows, macOS, Linux"),
        "version": d.zipf("4.2.1, 4.2.0, 4.1.9, 4.1.10, 3.9.2"),
    }


def flowers(d):
    kind = np.arange(d.n) % 3
    return {
        "specimen": d.ids(),
        "species": np.array(["alba", "rubra", "minor"])[kind],
        "petal": (np.array([1.5, 4.3, 5.6])[kind] * d.skewed(1, 0.1)).round(1),
        "sepal": d.normal(3, 0.4, 1),
    }


def facturas(d):
    units, price = d.ints(1, 24), d.skewed(320, 0.9)
    return {
        "numero": d.text("A-{:07}", d.ids(88_000)),
        "fecha": d.days("2022-01-01", 700),
        "cantidad": units,
        "unitario": price,
        "total": (units * price).round(2),
        "descuento": d.pick([0, 5, 10, 15], [70, 15, 10, 5]),
    }


def tickets(d):
    return {
        "ticket": d.text("SUP-{}", d.ids()),
        "priority": d.pick("P1, P2, P3, P4", [2, 13, 60, 25]),
        "summary": d.prose(),
        "assignee": d.pick(d.people()[:12]),
        "hours_open": d.skewed(9, 1.5, 1),
        "reopened": d.flag(0.04),
    }


def meters(d):
    return {
        "reading": d.ids(),
        "meter": d.ints(1, 9000),
        "kwh": d.rng.gamma(2, 0.4, d.n).round(3),
        "volts": d.normal(230, 2.5, 1),
    }


def features(d):
    return {**{f"x{number}": d.normal(0, 1 + number % 4, 6) for number in range(24)}, "label": d.flag(0.08).astype(int)}


def matches(d):
    teams = "Nacional, Peñarol, Defensor Sporting, Danubio, Liverpool, Cerro, Cerro Largo, River Plate, Racing"
    return {
        "partido": d.ids(),
        "local": d.pick(teams),
        "goles_local": d.counts(1.5),
        "goles_visita": d.counts(1.1),
        "publico": d.skewed(3500, 1.0, 0).astype(int),
        "temporada": d.pick("2021/22, 2022/23, 2023/24"),
    }


def vehiculos(d):
    letters = [d.pick(list("ABCDEFGHJKLMNPRSTUVW")) for _ in range(2)]
    return {
        "chapa": d.text("S{}{} {}", *letters, d.ids(1000)),
        "anio": 2024 - d.rng.geometric(0.12, d.n),
        "marca": d.zipf("Chevrolet, Volkswagen, Fiat, Suzuki, Renault, Citroën, BYD, Mercedes-Benz, BMW"),
        "km": d.rng.gamma(2, 45_000, d.n).astype(int),
        "cilindrada": d.pick([1.0, 1.2, 1.4, 1.6, 2.0, 3.0], [5, 3, 4, 6, 2, 0.4]),
    }


def quakes(d):
    return {
        "code": d.text("us{:08x}", d.rng.choice(2**31, d.n, replace=False)),
        "time": d.instants("2015-01-01", 3000, "UTC"),
        "magnitude": 2.5 + d.waits(0.45),
        "depth_km": np.where(d.flag(0.9), d.waits(25), d.normal(450, 90, 1)),
        "longitude": d.rng.uniform(-180, 180, d.n).round(3),
    }


def loans(d):
    return {
        "loan": d.ids(7_000_001),
        "principal": 500 * (1 + d.rng.gamma(2.2, 13, d.n).astype(int)),
        "rate": d.rng.gamma(8, 1.6, d.n).round(2),
        "term_months": d.pick([36, 60], [7, 3]),
        "rating": d.pick("AAA, AA, A, BBB, BB, B", [3, 9, 25, 40, 18, 5]),
        "income": d.gaps(d.skewed(65_000, 0.6, -2), 0.04),
        "score": np.clip(d.normal(700, 55, 0), 300, 850),
    }


def files(d):
    return {
        "path": d.text(
            "/data/{}/part-{:05}.{}", d.pick("raw, curated, tmp"), d.ids(), d.zipf("parquet, csv, json, csv.gz")
        ),
        "size": d.skewed(2e5, 2.6, 0).astype(int) + 1,
        "sha1": [d.rng.bytes(20).hex() for _ in range(d.n)],
        "modified": d.instants("2020-01-01", 1500),
    }


def calls(d):
    return {
        "call": d.ids(),
        "caller": d.text("+5989{:07}", d.ints(0, 9_999_999)),
        "seconds": d.waits(140, 0).astype(int),
        "wait": pa.array(d.waits(30, 0).astype(int), pa.duration("s")),
        "outcome": d.pick("answered, voicemail, busy", [8, 2, 1]),
    }


def budget(d):
    return {
        "line": d.ids(),
        "fiscal_year": d.ints(2018, 2025),
        "program": d.pick("Health, Roads, Schools, Parks & Recreation"),
        "approved": pa.array(d.skewed(2e6, 1.7, 0)).cast(pa.decimal128(16, 2)),
        "spent_share": d.rng.beta(8, 2, d.n).round(3),
        "reviewed": [datetime.date(2024, month, 1) for month in d.ints(1, 12)],
    }


ROWS = {
    orders: 500_000,
    customers: 5000,
    sensors: 200_000,
    funcionarios: 80,
    web_log: 150_000,
    products: 300,
    ledger: 120_000,
    pacientes: 600,
    survey: 250,
    trips: 100_000,
    municipios: 125,
    quotes: 2500,
    reviews: 3000,
    notas: 50,
    flights: 40_000,
    claims: 8000,
    viviendas: 900,
    app_events: 20_000,
    flowers: 150,
    facturas: 12_000,
    tickets: 1500,
    meters: 300_000,
    features: 1000,
    matches: 380,
    vehiculos: 2000,
    quakes: 7000,
    loans: 30_000,
    files: 4000,
    calls: 10_000,
    budget: 60,
}


def clean_tables(seed=0):
    """Each table with its name."""
    for number, (build, rows) in enumerate(ROWS.items()):
        yield build.__name__, pa.table(build(Draw(rows, [seed, number])))
