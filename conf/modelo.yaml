# A quality model for `lupa-dist evaluar pedidos.csv --modelo conf/modelo.yaml`. docs/quality-gate.md lists every key.
# It fits the table of `lupa-dist ejemplo --guardar pedidos.csv`, where three of its rules fail.

version: 1
nombre: publicable
entidad: pedidos

# Other tables that metrics name. A relative path starts at this file's folder.
# tablas:
#   clientes: clientes.parquet
# referenciales:
#   ciudades: {datos: ciudades.csv, clave: ciudad, valor: pais}

# Without `condicion`, a metric must find no defect.
metricas:
- metrica: NoNulo
  atributos: pedido

- metrica: AtributoDuplicado
  nombre: pedido único
  atributos: pedido

- metrica: NoNulo
  atributos: canal
  valores_nulos: [N/A]
  condicion: resultado >= 0.99

- metrica: ValoresPosiblesPorExtension
  nombre: canal conocido
  atributos: canal
  valores: [app, tienda, web]

- metrica: ValoresPosiblesPorComprension
  nombre: unidades de 1 a 99
  atributos: unidades
  minimo: 1
  maximo: 99

- metrica: Formato
  atributos: pedido
  expresion_regular: '^P-\d{5}$'

- metrica: Formato
  atributos: pais
  validador: iso3166_alpha2

- metrica: OportunidadAtributoPorIntervalo
  atributos: fecha
  inicio_vigencia: 2025-01-01
  fin_vigencia: 2025-12-31
  condicion: resultado >= 0.99

- metrica: ReglaIntegridadIntraEntidad
  nombre: el total cubre el importe
  regla: total >= importe

# - metrica: ReglaIntegridadInterEntidad
#   entidad: [clientes, pedidos]      # the parent, then the child
#   atributos: [correo, correo]
# - metrica: CorrectitudSemDebil
#   atributos: [ciudad, pais]
#   referencial: ciudades
