# Options of `lupa-dist perfilar RUTA --conf conf/perfil.yaml`. A flag wins over the same key here.
# docs/options.md lists them all. This file fits the table of `lupa-dist ejemplo --guardar pedidos.csv`.

nombre: pedidos
idioma: en                # or es
exactitud: auto           # exacta reads more and estimates nothing

# What to profile.
# columnas: [pedido, importe]
excluir: [total]
# donde: "fecha >= '2025-06-01'"
# fraccion: 0.01          # a quick look; every figure is then observado_muestra

# What you know of the table.
clave: [pedido]           # traces name rows by it
columnas_opcionales: [cupon]
columnas_personales: [correo]
columnas_no_negativas: [unidades, importe]
# aplicabilidad:
#   cupon: "canal = 'web'"
# sentinelas_numericos: [-999]   # your own list also leaves the statistics

# Where and with what it runs.
# motor: spark
# nucleos: 4
# limite_memoria: 8GB
# carpeta_temporal: /scratch/lupa
# planificador: tcp://127.0.0.1:8786

# Keep each run in Delta tables.
# almacen: calidad/
