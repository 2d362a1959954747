# lupa-dist duplicados clientes.parquet --conf conf/duplicados.yaml
# Any option of docs/duplicates.md can go here. A flag wins over the file.
# Several columns are compared field by field. Without `columnas`, every informative one is.
columnas: [nombre, domicilio]
clave: id
umbral: 0.1 # 1 less the probability: pairs of 90 % or more
normalizar:
  domicilio: amplio
presupuesto_pares: 1.0e+10
destino_grupos: salida/grupos
